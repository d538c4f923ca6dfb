import { createHmac } from "node:crypto";

/**
 * A JWT, signed with HS256.
 * @param {string} secret
 * @param {object} claims
 */
export function signToken(secret, claims) {
  const signed = [{ alg: "HS256", typ: "JWT" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}
