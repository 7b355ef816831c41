// OAUTH_KV as the provider sees it, in which a caller with no token can cause no write.
//
// The free plan's 1,000 daily writes are the whole account's. KV cannot count, so a cap would
// leak in a burst, and a stranger who reached it would keep the owner from connecting.

const MAX_KEY_BYTES = 512;
const CLIENT = "client:";
/** The provider changes these only for the read token, or for a code or token that it led to. */
const EARNED = /^(grant|token):/;

/** Keeps the id within what a URL and an app's storage take. */
export const MAX_CLIENT_ID_LENGTH = 2000;
/** More than the consent page shows. */
const MAX_NAME_CHARACTERS = 100;

/** What the provider needs of a registered client. */
interface Client {
  clientId: string;
  clientName?: string;
  redirectUris: string[];
  grantTypes: string[];
  responseTypes: string[];
  tokenEndpointAuthMethod: string;
  authMethodExplicit?: true;
  /** A hash of it. */
  clientSecret?: string;
}

/** For the length of one request. */
export class Store {
  /** The id for the client that this request registered. */
  registeredId = "";
  private readonly kv: KVNamespace;
  private held: (() => Promise<void>)[] | null = [];

  constructor(kv: KVNamespace) {
    this.kv = kv;
  }

  async get(key: string, options?: KVNamespaceGetOptions<undefined>): Promise<unknown> {
    const client = key.startsWith(CLIENT) && clientOf(key.slice(CLIENT.length));
    // The provider looks up ids and tokens as they were sent, and KV throws if a key is too long.
    const isTooLong = new TextEncoder().encode(key).length > MAX_KEY_BYTES;
    return client || (isTooLong ? null : this.kv.get(key, options));
  }

  list(options: KVNamespaceListOptions): Promise<unknown> {
    return this.kv.list(options);
  }

  put(key: string, value: string, options?: KVNamespacePutOptions): Promise<void> {
    if (key.startsWith(CLIENT)) this.registeredId = idOf(JSON.parse(value));
    return this.change(key, () => this.kv.put(key, value, options));
  }

  delete(key: string): Promise<void> {
    return this.change(key, () => this.kv.delete(key));
  }

  /**
   * Any other change, such as the copy of an app's metadata or the mark on a used assertion, is
   * made only if the same request goes on to an earned one.
   */
  private async change(key: string, make: () => Promise<void>): Promise<void> {
    if (this.held && !EARNED.test(key)) return void this.held.push(make);
    const held = this.held ?? [];
    this.held = null;
    await Promise.allSettled(held.map((earlier) => earlier()));
    await make();
  }
}

/**
 * An id that holds the whole registration. It needs no signature: anyone may register, and a grant
 * is bound to the whole id, so a changed one is only another client.
 */
function idOf(client: Client): string {
  const name = [...(client.clientName ?? "")].slice(0, MAX_NAME_CHARACTERS).join("");
  const { clientId, tokenEndpointAuthMethod, authMethodExplicit, clientSecret } = client;
  const texts = [clientId, name, tokenEndpointAuthMethod, clientSecret ?? ""];
  const { redirectUris, grantTypes, responseTypes } = client;
  const fields = [texts, redirectUris, grantTypes, responseTypes, authMethodExplicit ? 1 : 0];
  const bytes = new TextEncoder().encode(JSON.stringify(fields));
  return `v1.${bytes.toBase64({ alphabet: "base64url", omitPadding: true })}`;
}

/** Null for any other id, such as that of a client which an earlier release put in KV. */
function clientOf(clientId: string): Client | null {
  if (!clientId.startsWith("v1.") || clientId.length > MAX_CLIENT_ID_LENGTH) return null;
  try {
    const bytes = Uint8Array.fromBase64(clientId.slice(3), { alphabet: "base64url" });
    const fields = JSON.parse(new TextDecoder().decode(bytes));
    const [texts, redirectUris, grantTypes, responseTypes] = fields
      .slice(0, 4)
      .map((list: unknown[]) => list.map(String));
    const [random, clientName, tokenEndpointAuthMethod, secret] = texts;
    const client: Client = {
      clientId: random,
      clientName,
      redirectUris,
      grantTypes,
      responseTypes,
      tokenEndpointAuthMethod,
      authMethodExplicit: fields[4] ? true : undefined,
      clientSecret: secret || undefined,
    };
    return idOf(client) === clientId ? { ...client, clientId } : null;
  } catch {
    return null;
  }
}
