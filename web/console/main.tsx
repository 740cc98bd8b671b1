import { startApp } from "../shared/app";
import { Button } from "../shared/components/button";
import { Shell, ThemeButton } from "../shared/components/shell";
import { Empty, Loading } from "../shared/components/states";
import mark from "../shared/mark.svg";
import { Link, type Route, Routes, startRouter } from "../shared/router";
import { useSignal } from "../shared/signal";
import { savedTheme, systemTheme, theme } from "../shared/theme";
import { DeadLetterPage, DeadLettersPage } from "./dead_letters";
import { EventPage, EventsPage } from "./events";
import { NodesPage } from "./nodes";
import { OverviewPage } from "./overview";
import { session, signOut, startSession } from "./session";
import { SignIn } from "./sign_in";
import { TenantPage, TenantsPage } from "./tenants";
import "./console.css";

const TABS = [
  { to: "/", label: "Overview" },
  { to: "/tenants", label: "Tenants" },
  { to: "/events", label: "Events" },
  { to: "/dead-letters", label: "Dead letters" },
  { to: "/nodes", label: "Nodes" },
];

const ROUTES: Route[] = [
  ["/", () => <OverviewPage />],
  ["/tenants", () => <TenantsPage />],
  ["/tenants/:id", (id) => <TenantPage id={id} />],
  ["/events", () => <EventsPage />],
  ["/events/:id", (id) => <EventPage id={id} />],
  ["/dead-letters", () => <DeadLettersPage />],
  ["/dead-letters/:id", (id) => <DeadLetterPage id={id} />],
  ["/nodes", () => <NodesPage />],
];

function NoSuchPage() {
  return (
    <Empty title="No such page" icon="search" action={<Link to="/">Go to the overview</Link>} />
  );
}

function Console() {
  const state = useSignal(session);
  const isIn = state === "signed in" || state === "open";
  const brand = (
    <>
      <img src={mark} alt="" />
      Postern
    </>
  );
  const tools = (
    <>
      <ThemeButton />
      {state === "signed in" && (
        <Button kind="quiet" onClick={signOut}>
          Sign out
        </Button>
      )}
    </>
  );
  return (
    <Shell brand={brand} tabs={isIn ? TABS : undefined} tools={tools}>
      {isIn && <Routes routes={ROUTES} otherwise={<NoSuchPage />} />}
      {state === "unknown" && <Loading />}
      {(state === "signed out" || state === "refused") && (
        <SignIn wasRefused={state === "refused"} />
      )}
    </Shell>
  );
}

theme.set(savedTheme() ?? systemTheme());
startSession();
startRouter("/console");
startApp(<Console />);
