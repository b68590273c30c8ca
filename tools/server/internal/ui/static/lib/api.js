// Requests to the server. Paths are relative, so that a proxy may put it under a prefix.

/** Tokens last as long as the browser's tab, and go nowhere but in the Authorization header. */
export const tokens = {
  /** @param {"read" | "admin"} kind */
  get: (kind) => sessionStorage.getItem(`cistern-${kind}-token`) ?? "",
  /** @param {"read" | "admin"} kind @param {string} token */
  set: (kind, token) => sessionStorage.setItem(`cistern-${kind}-token`, token),
};

export class ApiError extends Error {
  /** @param {Failure} failure its code is "unreachable" if the server itself did not answer */
  constructor(failure) {
    super(failure.error);
    this.failure = failure;
    this.code = failure.code;
  }
}

/** @typedef {Record<string, string | number | string[] | undefined>} Query */

/** @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, String(each)]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} table @param {string} [route] @param {Query} [query] */
export function pathOf(table, route, query = {}) {
  return `tables/${encodeURIComponent(table)}${route ? `/${route}` : ""}${queryString(query)}`;
}

/** Which token to read with first. A wrong one of either kind must not lock out the other. */
let adminFirst = false;

/** @template T @param {string} path @param {AbortSignal} [signal] @returns {Promise<T>} */
export async function get(path, signal) {
  const patience = AbortSignal.timeout(30_000);
  const init = { signal: signal ? AbortSignal.any([signal, patience]) : patience };
  const given = [tokens.get("read"), tokens.get("admin")].filter(Boolean);
  const [first = "", second] = adminFirst ? given.toReversed() : given;
  try {
    return await send(path, first, init);
  } catch (error) {
    if (!second || !(error instanceof ApiError && error.code === "unauthorized")) throw error;
    const body = await send(path, second, init);
    adminFirst = second === tokens.get("admin");
    return body;
  }
}

/**
 * A browser resends a request by itself if the connection drops. The id lets the server tell.
 * @template T @param {string} path @param {object} [body] @param {AbortSignal} [signal] @returns {Promise<T>}
 */
export function post(path, body = {}, signal = undefined) {
  const headers = { "Cistern-Request": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  return send(path, tokens.get("admin"), { method: "POST", body: JSON.stringify(body), headers, signal });
}

/** @param {string} path @param {string} token @param {RequestInit} init */
async function send(path, token, init) {
  const headers = new Headers(init.headers);
  headers.set("Accept", "application/json");
  if (token) headers.set("Authorization", `Bearer ${token}`);
  let response, body;
  try {
    response = await fetch(path, { ...init, headers, cache: "no-store" });
    body = JSON.parse(await response.text(), exactIntegers);
  } catch {
    body = undefined;
  }
  if (response?.ok && body) return body;
  const error = response ? `The reply, with status ${response.status}, is not the server's.` : "The server does not answer.";
  throw new ApiError(body?.code ? body : { error, code: "unreachable" });
}

/**
 * Keys and values come as strings. This is for the rest, such as a stream's batch number.
 * @param {string} _name @param {unknown} value @param {{source?: string}} [context]
 */
function exactIntegers(_name, value, context) {
  const source = context?.source ?? "";
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}
