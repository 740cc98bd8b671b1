// The ways from one thing to another.
import { api, path, withQuery } from "../shared/api";
import { Button } from "../shared/components/button";
import { toastError } from "../shared/components/toast";
import { useAction } from "../shared/load";
import { Link } from "../shared/router";
import { theme } from "../shared/theme";

export const tenantPath = (id: string): string => path`/tenants/${id}`;

/** Tenants can share an event id. */
export const eventPath = (id: string, tenant?: string): string =>
  withQuery(path`/events/${id}`, { tenant });

export function TenantLink({ id }: { id: string }) {
  return <Link to={tenantPath(id)}>{id}</Link>;
}

async function openPortal(tenantId: string, destinationId?: string): Promise<void> {
  const { redirect_url } = await api.get<{ redirect_url: string }>(
    path`/tenants/${tenantId}/portal`,
    { theme: theme.value },
  );
  const url = new URL(redirect_url);
  if (destinationId) {
    url.pathname = url.pathname.replace(/\/$/, "") + path`/destinations/${destinationId}`;
  }
  // With an opener, the new tab would get a copy of this one's storage, and so the API key.
  open(url, "_blank", "noopener");
}

interface PortalProps {
  tenantId: string;
  destinationId?: string;
  /** For a row of a table. */
  isSmall?: boolean;
}

export function PortalButton({ tenantId, destinationId, isSmall }: PortalProps) {
  const { run, isBusy } = useAction(toastError);
  const label = `Open ${destinationId ?? tenantId} in the portal`;
  return (
    <Button
      icon="external"
      kind={isSmall ? "quiet" : "primary"}
      label={isSmall ? label : undefined}
      isBusy={isBusy}
      onClick={() => run(() => openPortal(tenantId, destinationId))}
    >
      {!isSmall && "Open portal"}
    </Button>
  );
}
