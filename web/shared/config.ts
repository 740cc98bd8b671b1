// What the server says of its settings: see src/api/page_config.c. Unset text is empty.
import type { Theme } from "./theme";

export interface Signature {
  header: string;
  contentTemplate: string;
  headerTemplate: string;
  hash: "sha256" | "sha1";
  encoding: "hex" | "base64";
  secretEncoding: "raw" | "base64" | "hex";
  secretPrefix: string;
}

interface Config {
  /** What every path of this server starts with, behind a proxy. */
  prefix: string;
  allowsWildcards: boolean;
  portal: {
    organization: string;
    refererUrl: string;
    refreshUrl: string;
    faviconUrl: string;
    logo: string;
    logoDark: string;
    brandColor: string;
    forcedTheme: Theme | "";
    showsCredit: boolean;
    offersFilter: boolean;
    offersHeaders: boolean;
  };
  signing: {
    /** What the names of the Standard Webhooks headers start with, if they are sent. */
    standardPrefix?: string;
    own?: Signature;
  };
}

export const config: Config = JSON.parse(
  decodeURIComponent(document.documentElement.dataset.config ?? ""),
);
