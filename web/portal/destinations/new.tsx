import { api, withQuery } from "../../shared/api";
import { Icon } from "../../shared/components/icon";
import { Card, Heading } from "../../shared/components/shell";
import { toast } from "../../shared/components/toast";
import type { Destination } from "../../shared/models";
import { Link, navigate, usePlace } from "../../shared/router";
import { type DestinationType, tenantTarget, useAccount, useTenantId } from "../account";
import { DestinationForm } from "../form/destination_form";
import { pageOf, TypeIcon, useType } from "./labels";
import { isWebLink, Markdown } from "./markdown";

export function ChooseType() {
  return (
    <>
      <Heading title="Add a destination" back={{ to: "/", label: "Destinations" }}>
        Where should events go?
      </Heading>
      <div class="types">
        {useAccount().types.map((type) => (
          <Link key={type.type} class="card" to={withQuery("/new/config", { type: type.type })}>
            <TypeIcon type={type} />
            <span>
              <span class="name">{type.label}</span>
              <span class="muted">{type.description}</span>
            </span>
          </Link>
        ))}
      </div>
    </>
  );
}

export function Instructions({ type: { instructions, setup_link } }: { type: DestinationType }) {
  return (
    <Card>
      <Markdown text={instructions} />
      {setup_link && isWebLink(setup_link.href) && (
        <div>
          <a class="button" href={setup_link.href} target="_blank" rel="noreferrer">
            {setup_link.cta}
            <Icon name="external" />
          </a>
        </div>
      )}
    </Card>
  );
}

export function NewDestination() {
  const tenantId = useTenantId();
  const type = useType(usePlace().query.get("type"));
  if (!type) return <ChooseType />;

  async function create(body: string) {
    const made = await api.post<Destination>(`${tenantTarget(tenantId)}/destinations`, body);
    toast("Destination added.");
    navigate(pageOf(made.id), "replace");
  }
  return (
    <>
      <Heading title={`New ${type.label} destination`} back={{ to: "/new", label: "All types" }}>
        {type.description}
      </Heading>
      <div class="with-aside">
        <DestinationForm key={type.type} type={type} verb="Add destination" save={create} />
        <Instructions type={type} />
      </div>
    </>
  );
}
