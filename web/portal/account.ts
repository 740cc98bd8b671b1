// What every page needs to know of the tenant and the server.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { api, path } from "../shared/api";
import type { Option } from "../shared/components/form";
import type { Destination, Tenant } from "../shared/models";

export interface FieldSchema {
  type: "text" | "checkbox" | "select" | "key_value_map";
  key: string;
  label: string;
  description: string;
  required: boolean;
  default?: string;
  sensitive?: boolean;
  options?: Option[];
}

export interface DestinationType {
  type: string;
  label: string;
  description: string;
  /** SVG. */
  icon: string;
  /** Markdown. */
  instructions: string;
  setup_link?: { href: string; cta: string };
  config_fields: FieldSchema[];
  credential_fields: FieldSchema[];
}

export interface Account {
  tenant: Tenant;
  /** Without their health. */
  destinations: Destination[];
  types: DestinationType[];
  /** Empty if any text is a topic. */
  topics: string[];
}

export const AccountContext = createContext<Account | undefined>(undefined);

export const useAccount = () => useContext(AccountContext) as Account;

/** Every call names it: with API_AUTH=none, one whose token is not known sees all tenants. */
export const useTenantId = (): string => useAccount().tenant.id;

export const tenantTarget = (id: string): string => path`/tenants/${id}`;

export function destinationTarget({ tenant_id, id }: Pick<Destination, "tenant_id" | "id">) {
  return path`/tenants/${tenant_id}/destinations/${id}`;
}

export async function loadAccount(tenantId: string): Promise<Account> {
  const [tenant, destinations, types, topics] = await Promise.all([
    api.get<Tenant>(tenantTarget(tenantId)),
    api.get<Destination[]>(`${tenantTarget(tenantId)}/destinations`),
    api.get<DestinationType[]>("/destination-types"),
    api.get<string[]>("/topics"),
  ]);
  return { tenant, destinations, types, topics };
}
