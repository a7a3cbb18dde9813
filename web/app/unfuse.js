// The engine uses relaxed SIMD's fused multiply-add. For a browser without it, this undoes kernels/cpu/generate/fuse.go.

/** Each follows `local.get` and a register's number, and is padded with nops. */
const FUSED = [0xfd, 0x85, 0x02, 1, 1, 1, 1, 1, 1];
const MULTIPLY = [0xfd, 0xe6, 0x01];
const ADD = [0xfd, 0xe4, 0x01];

/** A module whose one function takes a vector, and gives it three times to the instruction. */
const PROBE = [
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0],
  ...[10, 19, 1, 17, 0, 32, 0, 32, 0, 32, 0, ...FUSED, 11],
];

export const canFuse = () => WebAssembly.validate(new Uint8Array(PROBE));

/** @param {ArrayBuffer} module */
export function unfuse(module) {
  const bytes = new Uint8Array(module);
  for (let at = bytes.indexOf(FUSED[0]); at >= 0; at = bytes.indexOf(FUSED[0], at + 1)) {
    if (FUSED.every((byte, i) => bytes[at + i] === byte)) bytes.set([...MULTIPLY, bytes[at - 2], bytes[at - 1], ...ADD], at - 2);
  }
  return module;
}
