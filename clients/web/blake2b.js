// BLAKE2b-256 (RFC 7693), which browsers lack. It only ever hashes a few hundred bytes.

const word = (value) => BigInt.asUintN(64, value);
const rotate = (value, bits) => word((value >> bits) | (value << (64n - bits)));

function squareRoot(square) {
  let root = square;
  for (let next = (root + 1n) / 2n; next < root; next = (root + square / root) / 2n) root = next;
  return root;
}

const START = [2n, 3n, 5n, 7n, 11n, 13n, 17n, 19n].map((prime) => word(squareRoot(prime << 128n)));
const ORDERS = [
  "0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8", "905724afe1bc683d",
  "2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a", "6fe9b308c2d714a5", "a2847615fb9e3cd0",
];
const LANES = ["048c", "159d", "26ae", "37bf", "05af", "16bc", "278d", "349e"];
const digits = (text) => [...text].map((digit) => parseInt(digit, 16));

function mix(v, [a, b, c, d], input, first, second) {
  v[a] = word(v[a] + v[b] + input);
  v[d] = rotate(v[d] ^ v[a], first);
  v[c] = word(v[c] + v[d]);
  v[b] = rotate(v[b] ^ v[c], second);
}

function compress(state, block, length, isLast) {
  const v = [...state, ...START];
  v[12] ^= BigInt(length);
  if (isLast) v[14] = word(~v[14]);
  for (let round = 0; round < 12; round++) {
    const inputs = digits(ORDERS[round % 10]).map((index) => block.getBigUint64(8 * index, true));
    LANES.map(digits).forEach((lane, index) => {
      mix(v, lane, inputs[2 * index], 32n, 24n);
      mix(v, lane, inputs[2 * index + 1], 16n, 63n);
    });
  }
  return state.map((value, index) => value ^ v[index] ^ v[index + 8]);
}

export function blake2b256(bytes) {
  let state = [START[0] ^ 0x01010020n, ...START.slice(1)];
  for (let at = 0; at === 0 || at < bytes.length; at += 128) {
    const block = new Uint8Array(128);
    const end = Math.min(at + 128, bytes.length);
    block.set(bytes.subarray(at, end));
    state = compress(state, new DataView(block.buffer), end, end === bytes.length);
  }
  const hash = new DataView(new ArrayBuffer(32));
  state.slice(0, 4).forEach((value, index) => hash.setBigUint64(8 * index, value, true));
  return new Uint8Array(hash.buffer);
}
