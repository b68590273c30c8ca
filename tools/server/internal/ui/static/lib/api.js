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

/** @template T @param {string} path @param {AbortSignal} [signal] @returns {Promise<T>} */
export function get(path, signal) {
  const patience = AbortSignal.timeout(30_000);
  return send(path, tokens.get("read") || tokens.get("admin"), { signal: signal ? AbortSignal.any([signal, patience]) : patience });
}

/** @template T @param {string} path @param {object} [body] @returns {Promise<T>} */
export function post(path, body = {}) {
  return send(path, tokens.get("admin"), { method: "POST", body: JSON.stringify(body) });
}

/** @param {string} path @param {string} token @param {RequestInit} init */
async function send(path, token, init) {
  const headers = new Headers({ Accept: "application/json" });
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
