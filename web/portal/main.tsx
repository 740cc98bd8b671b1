import { startApp } from "../shared/app";
import { Heading, Shell, ThemeButton } from "../shared/components/shell";
import { startRouter } from "../shared/router";
import { savedTheme, systemTheme, theme } from "../shared/theme";

theme.set(savedTheme() ?? systemTheme());
startRouter("");
startApp(
  <Shell brand="Postern" tools={<ThemeButton />}>
    <Heading title="Portal" />
  </Shell>,
);
