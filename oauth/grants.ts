// What a grant is: read access, tied to the read token that approved it.

import {
  type AuthRequest,
  OAuthAuthorizationServer,
  OAuthError,
  type OAuthHelpers,
} from "@cloudflare/workers-oauth-provider";

export const SCOPE = "context:read";
const MAX_KEY_BYTES = 512;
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
  private readonly server: OAuthAuthorizationServer<Env>;

  constructor(
    readonly issuer: string,
    env: Env,
  ) {
    this.env = { ...env, OAUTH_KV: missingLongKeys(env.OAUTH_KV) };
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
  fetch(request: Request, ctx: ExecutionContext): Promise<Response> {
    return this.server.fetch(request, this.env, ctx);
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

/** The provider looks up ids and tokens as they were sent, and KV throws if a key is too long. */
function missingLongKeys(kv: KVNamespace): KVNamespace {
  const get = async (key: string, options?: KVNamespaceGetOptions<undefined>) =>
    new TextEncoder().encode(key).length > MAX_KEY_BYTES ? null : kv.get(key, options);
  return new Proxy(kv, {
    get: (_, name) => (name === "get" ? get : Reflect.get(kv, name).bind(kv)),
  });
}

async function propsOf(token: string): Promise<Props> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(token));
  return { version: 1, readTokenSha256: btoa(String.fromCharCode(...new Uint8Array(digest))) };
}
