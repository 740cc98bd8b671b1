import { useEffect } from "preact/hooks";
import { api, isNotFound } from "../shared/api";
import { startApp } from "../shared/app";
import { ActionButton } from "../shared/components/button";
import { Icon } from "../shared/components/icon";
import { Card, Shell, type Tab, ThemeButton } from "../shared/components/shell";
import { Async, Empty, Notice } from "../shared/components/states";
import { config } from "../shared/config";
import { useLoad } from "../shared/load";
import { Link, type Route, Routes, startRouter } from "../shared/router";
import { useSignal } from "../shared/signal";
import { asTheme, chooseTheme, savedTheme, theme } from "../shared/theme";
import { AccountContext, loadAccount, tenantTarget, useAccount } from "./account";
import { DestinationPage } from "./destinations/destination_page";
import { DestinationList } from "./destinations/list";
import { ChooseType, NewDestination } from "./destinations/new";
import { AttemptsPage } from "./log/attempts";
import { EventPage, EventsPage } from "./log/events";
import { ReplayProgress } from "./log/replay";
import { endSession, renewalUrl, startSession, tenantId } from "./session";
import "./portal.css";

const { portal } = config;

const TABS: Tab[] = [
  { to: "/", label: "Destinations" },
  { to: "/events", label: "Events" },
  { to: "/attempts", label: "Attempts" },
];

// The paths of Outpost's portal are all here, since operators link to them.
const ROUTES: Route[] = [
  ["/", () => <DestinationList />],
  ["/new/config", () => <NewDestination />],
  ["/new(?:/type|/topics)?", () => <ChooseType />],
  ["/destinations/:id(?:/.*)?", (id) => <DestinationPage key={id} id={id} />],
  ["/events", () => <EventsPage />],
  ["/events/:id", (id) => <EventPage key={id} id={id} />],
  ["/attempts(?:/.*)?", () => <AttemptsPage />],
];

function Brand() {
  const logo = (useSignal(theme) === "dark" && portal.logoDark) || portal.logo;
  const name = portal.organization || "Event destinations";
  return logo ? <img src={logo} alt={name} /> : name;
}

function Tools() {
  const isFramed = window.top !== window;
  return (
    <>
      {portal.refererUrl && !isFramed && (
        <a class="button quiet" href={portal.refererUrl}>
          <Icon name="back" />
          <span>
            Back{portal.organization && <span class="wide"> to {portal.organization}</span>}
          </span>
        </a>
      )}
      {!portal.forcedTheme && <ThemeButton />}
    </>
  );
}

function TenantPause() {
  const { id, paused_by } = useAccount().tenant;
  if (!paused_by) return null;
  const resume = (
    <ActionButton action={() => api.put(`${tenantTarget(id)}/resume`)} done="Deliveries resumed.">
      Resume all
    </ActionButton>
  );
  return (
    <Notice
      tone="warn"
      title="All deliveries are paused."
      action={paused_by === "tenant" && resume}
    >
      Events are held until {paused_by === "tenant" ? "you resume" : "your provider resumes"} them.
    </Notice>
  );
}

function NoSuchPage() {
  const home = (
    <Link to="/" class="button">
      Go to destinations
    </Link>
  );
  return <Empty title="There is no such page" icon="search" action={home} />;
}

function SignedIn({ id }: { id: string }) {
  const account = useLoad(() => loadAccount(id), [id]);
  const isTenantGone = isNotFound(account.error);
  useEffect(() => {
    if (isTenantGone) endSession();
  }, [isTenantGone]);
  return (
    <Async of={account}>
      {(loaded) => (
        <AccountContext.Provider value={loaded}>
          <TenantPause />
          <ReplayProgress />
          <Routes routes={ROUTES} otherwise={<NoSuchPage />} />
        </AccountContext.Provider>
      )}
    </Async>
  );
}

function SignedOut() {
  const renew = renewalUrl && (
    <a class="button primary" href={renewalUrl}>
      Get a new link
    </a>
  );
  return (
    <Card>
      <Empty title="This link is missing or has expired" icon="alert" action={renew}>
        Open this page again from your {portal.organization || "provider’s"} account.
      </Empty>
    </Card>
  );
}

function Portal() {
  const id = useSignal(tenantId);
  return (
    <Shell
      brand={<Brand />}
      tabs={id ? TABS : undefined}
      tools={<Tools />}
      footer={portal.showsCredit && "Powered by Postern"}
    >
      {id ? <SignedIn id={id} /> : <SignedOut />}
    </Shell>
  );
}

function applyBranding(link: URLSearchParams): void {
  const asked = asTheme(link.get("theme"));
  if (asked) chooseTheme(asked);
  theme.set(portal.forcedTheme || (savedTheme() ?? "light"));
  if (CSS.supports("color", portal.brandColor)) {
    document.documentElement.style.setProperty("--brand", portal.brandColor);
  }
}

const link = new URLSearchParams(location.search);
applyBranding(link);
startRouter("");
startSession(link);
startApp(<Portal />, portal.faviconUrl || undefined);
