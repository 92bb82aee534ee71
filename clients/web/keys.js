// The reviewer's signing key. It stays in this tab's memory, and only signatures leave it.
import { send, session } from "./api.js";
import { blake2b256 } from "./blake2b.js";

const SECRET_LABEL = "ed25519-secret:";
const PKCS8_PREFIX = "302e020100300506032b657004220420";

const toHex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const fromHex = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
const utf8 = (text) => new TextEncoder().encode(text);

let loaded = null;
export const hasKey = () => loaded !== null;
export const forgetKey = () => (loaded = null);

/** From the text of a file that `weir key create` or createKey() made. */
export async function loadKey(text) {
  const seed = text.trim().toLowerCase().match(`^${SECRET_LABEL}([0-9a-f]{64})$`)?.[1];
  if (!seed) throw new Error("That file holds no Weir signing key.");
  if (!crypto.subtle) throw new Error("Browsers sign only on pages served over HTTPS or from localhost.");
  const secret = await crypto.subtle.importKey("pkcs8", fromHex(PKCS8_PREFIX + seed), "Ed25519", true, ["sign"]);
  const { x } = await crypto.subtle.exportKey("jwk", secret);
  const base64 = x.replaceAll("-", "+").replaceAll("_", "/");
  loaded = { secret, publicKey: Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)) };
}

/** Makes and enrols a key, and gives the text of its file. */
export async function createKey() {
  const text = `${SECRET_LABEL}${toHex(crypto.getRandomValues(new Uint8Array(32)))}\n`;
  await loadKey(text);
  await send("PUT", "keys", { key: `ed25519:${toHex(loaded.publicKey)}` }).catch((error) => {
    forgetKey();
    throw error;
  });
  return text;
}

export async function signApproval(review) {
  if (!loaded) throw new Error("Choose your key file first.");
  const statement = { digest: review.digest, review: review.id, user: session.server.user };
  const message = Uint8Array.of(
    ...utf8("weir approval\0"),
    ...blake2b256(loaded.publicKey),
    ...fromHex(review.catalog_id),
    ...utf8(JSON.stringify(statement)),
  );
  return toHex(new Uint8Array(await crypto.subtle.sign("Ed25519", loaded.secret, blake2b256(message))));
}
