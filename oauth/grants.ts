// What a grant is: read access, tied to the read token that approved it.

import {
  type AuthRequest,
  OAuthAuthorizationServer,
  OAuthError,
  type OAuthHelpers,
} from "@cloudflare/workers-oauth-provider";
import { MAX_CLIENT_ID_LENGTH, Store } from "./store";

export const SCOPE = "context:read";
/** Only a registration is answered with this. */
const CREATED = 201;
const IDLE_LIMIT_SECONDS = 30 * 24 * 60 * 60;

export interface Env {
  CONTEXT_KV: KVNamespace;
  OAUTH_KV: KVNamespace;
  READ_TOKEN?: string;
  WRITE_TOKEN?: string;
}

/** Stored with each grant, encrypted under its tokens. */
interface Props {
  version: 1;
  readTokenSha256: string;
}

/** The authorization server at one origin, for the length of one request. */
export class Grants {
  readonly resource: string;
  readonly readToken: string;
  private readonly env: Env;
  private readonly store: Store;
  private readonly server: OAuthAuthorizationServer<Env>;

  constructor(
    readonly issuer: string,
    env: Env,
  ) {
    this.store = new Store(env.OAUTH_KV);
    this.env = { ...env, OAUTH_KV: this.store as unknown as KVNamespace };
    this.resource = `${issuer}/mcp`;
    this.readToken = env.READ_TOKEN ?? "";
    this.server = new OAuthAuthorizationServer<Env>({
      issuer,
      resources: [this.resource],
      scopesSupported: [SCOPE],
      clientRegistrationEndpoint: "/oauth/register",
      clientIdMetadataDocumentEnabled: true,
      refreshTokenIdleTTL: IDLE_LIMIT_SECONDS,
      tokenExchangeCallback: async ({ props }) => {
        if (await this.isCurrent(props)) return;
        // This code also makes the provider delete the grant, and the client sign in again.
        throw new OAuthError("invalid_grant", { description: "The read token has changed" });
      },
    });
  }

  get oauth(): OAuthHelpers {
    return this.server.getOAuthApi(this.env);
  }

  /** The provider's own routes: metadata, registration and tokens. */
  async fetch(request: Request, ctx: ExecutionContext): Promise<Response> {
    const response = await this.server.fetch(request, this.env, ctx);
    if (response.status !== CREATED) return response;

    const { headers } = response;
    const client_id = this.store.registeredId;
    if (client_id.length > MAX_CLIENT_ID_LENGTH) {
      const error_description = "Register fewer or shorter redirect URIs";
      const refusal = { error: "invalid_client_metadata", error_description };
      return Response.json(refusal, { status: 400, headers });
    }
    const registration = { ...(await response.json<object>()), client_id };
    return Response.json(registration, { status: CREATED, headers });
  }

  async isReadToken(candidate: string): Promise<boolean> {
    return this.isCurrent(await propsOf(candidate));
  }

  /** Whether `token` is an access token of a grant that the present read token approved. */
  async admits(token: string): Promise<boolean> {
    const access = await this.server.validateToken<Props>(this.resource, token, this.env);
    return access !== null && this.isCurrent(access.props);
  }

  /** Stores a grant, whatever scope was asked for, and returns the client's redirect. */
  async issue(request: AuthRequest): Promise<string> {
    const { redirectTo } = await this.oauth.completeAuthorization({
      request,
      userId: "owner",
      metadata: {},
      scope: [SCOPE],
      props: await propsOf(this.readToken),
      // Two devices may share one client id, and the second must not sign the first out.
      revokeExistingGrants: false,
    });
    return redirectTo;
  }

  private async isCurrent(props: Props): Promise<boolean> {
    if (!this.readToken) return false;
    const [given, current] = [props, await propsOf(this.readToken)].map(({ readTokenSha256 }) =>
      new TextEncoder().encode(readTokenSha256),
    );
    return given.length === current.length && crypto.subtle.timingSafeEqual(given, current);
  }
}

async function propsOf(token: string): Promise<Props> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(token));
  return { version: 1, readTokenSha256: btoa(String.fromCharCode(...new Uint8Array(digest))) };
}
