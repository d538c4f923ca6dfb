/** Calls to the broker. Paths are relative, so that a proxy may serve all of it under a prefix. */

const TIMEOUT_MS = 10_000;

export class ApiError extends Error {
  /** @param {number} status 0 if no answer came. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const statusOf = (error) => (error instanceof ApiError ? error.status : undefined);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @returns {never} */
export function unreachable() {
  throw new ApiError(0, "The broker does not answer.");
}

/**
 * One segment of a path. A browser resolves `.` and `..` however they are encoded, which would
 * send the call to something else.
 * @param {string} name
 */
export function segment(name) {
  if (name === "." || name === "..")
    throw new Error(`A browser cannot put “${name}” in a path. Use weirctl for this one.`);
  return encodeURIComponent(name);
}

/** @typedef {{method?: string, body?: unknown, signal?: AbortSignal}} CallOptions */

/** Credentials live here and nowhere else, so closing or reloading the page signs out. */
export class Api {
  /** @type {Record<string, string>} */
  #headers = { "X-Requested-With": "weir" }; // or a 401 would open the browser's own dialog

  /** @param {{user: string, secret: string}} [credentials] With no user, the secret is a token. */
  constructor(credentials) {
    this.isSignedIn = Boolean(credentials);
    if (!credentials) return;
    const { user, secret } = credentials;
    const utf8 = new TextEncoder().encode(`${user}:${secret}`);
    this.#headers.Authorization = user
      ? `Basic ${btoa(String.fromCharCode(...utf8))}`
      : `Bearer ${encodeURIComponent(secret.trim())}`;
  }

  /**
   * A successful response, whose body is still to be read.
   * @param {string} path
   * @param {CallOptions} options
   */
  async open(path, { method, body, signal } = {}) {
    const headers = body ? { ...this.#headers, "Content-Type": "application/json" } : this.#headers;
    const request = { method, headers, signal, body: JSON.stringify(body) };
    const response = await fetch(path, request).catch(unreachable);
    if (response.ok) return response;
    const answer = await response.json().catch(() => null); // a proxy's error is not JSON
    const message = `The server answered with status ${response.status}.`;
    throw new ApiError(response.status, answer?.error?.message ?? message);
  }

  /**
   * @param {string} path
   * @param {CallOptions} options
   * @returns {Promise<any>}
   */
  async call(path, options = {}) {
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const signal = AbortSignal.any(options.signal ? [options.signal, timeout] : [timeout]);
    const response = await this.open(path, { ...options, signal });
    return response.json().catch(unreachable);
  }
}
