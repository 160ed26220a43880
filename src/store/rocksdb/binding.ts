// Loads RocksDB's binding in a way that works from Node 22 on. It must be imported before level-rocksdb is.
//
// The binary prebuilt for glibc has libstdc++'s old string layout. Node exports std::regex code with the new one under
// the same names, so the binary calls Node's and aborts as it loads: https://github.com/nodejs/node/issues/57639.
// A copy patched as if linked with -Bsymbolic prefers its own code. RTLD_DEEPBIND is no substitute: it also hides the
// locale ids that the official builds of Node hold for libstdc++, and the binary then aborts with std::bad_cast.
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { invariant } from '../../util/errors.js';

const CLASHING_BINARY = join('prebuilds', 'linux-x64', 'node.napi.glibc.node');
const LAST_UNAFFECTED_NODE = 20;
const PT_DYNAMIC = 2;
const DT_SYMBOLIC = 16n;
const ENTRY_BYTES = 16;

const rocksdb = createRequire(createRequire(import.meta.url).resolve('level-rocksdb')).resolve('rocksdb');
const require = createRequire(rocksdb);

function findBinary(): string {
  try {
    return require('node-gyp-build').path(dirname(rocksdb));
  } catch (cause) {
    throw new Error(
      `RocksDB is not built for ${process.platform} on ${process.arch}. Allow its install script, and run: npm rebuild rocksdb`,
      { cause },
    );
  }
}

// ELF64 header     32: offset of the program headers, u64 | 54: size of one, u16 | 56: their number, u16
// program header    0: type, u32 | 8: offset, u64 | 32: size, u64
// dynamic segment  entries of `tag: u64 | value: u64`, up to a tag of 0, after which the linker leaves spare ones
function markSymbolic(elf: Buffer): Buffer {
  const u64 = (at: number): number => Number(elf.readBigUInt64LE(at));
  const headers = Array.from({ length: elf.readUInt16LE(56) }, (_, index) => u64(32) + index * elf.readUInt16LE(54));
  const dynamic = headers.find((header) => elf.readUInt32LE(header) === PT_DYNAMIC);
  invariant(dynamic !== undefined, 'a shared object has a dynamic segment');
  const end = u64(dynamic + 8) + u64(dynamic + 32);
  let entry = u64(dynamic + 8);
  while (u64(entry) !== 0) entry += ENTRY_BYTES;
  invariant(entry + 2 * ENTRY_BYTES <= end, "RocksDB's binary has a spare dynamic entry");
  elf.writeBigUInt64LE(DT_SYMBOLIC, entry);
  return elf;
}

/** Writes a patched copy to a temporary folder, which is deleted when `use` returns. */
function withPatchedCopy(binary: string, parent: string, use: (copy: string) => void): void {
  const folder = mkdtempSync(join(parent, 'tallyql-binding-'));
  try {
    writeFileSync(join(folder, 'copy'), markSymbolic(readFileSync(binary)), { flush: true });
    use(join(folder, 'copy'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Keeps the patched copy beside the binary if possible, so that a container image that has it can run read-only. */
function loadPatched(binary: string): Module {
  const binding = Object.assign(new Module(binary), { filename: binary, loaded: true });
  const cachedCopy = `${binary}.symbolic`;
  try {
    if (!existsSync(cachedCopy)) withPatchedCopy(binary, dirname(binary), (copy) => renameSync(copy, cachedCopy));
    process.dlopen(binding, cachedCopy);
  } catch {
    withPatchedCopy(binary, tmpdir(), (copy) => process.dlopen(binding, copy));
  }
  return binding;
}

const binary = findBinary();
if (binary.endsWith(CLASHING_BINARY) && Number.parseInt(process.versions.node, 10) > LAST_UNAFFECTED_NODE)
  require.cache[binary] ??= loadPatched(binary);
