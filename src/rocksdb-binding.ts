// Loads RocksDB's binding in a way that works from Node 22 on. It must be imported before level-rocksdb is.
//
// The binary prebuilt for glibc has libstdc++'s old string layout. Node exports std::regex code with the new one under
// the same names, so the binary calls Node's and aborts as it loads: https://github.com/nodejs/node/issues/57639.
// RTLD_DEEPBIND makes it prefer its own.
import { createRequire, Module } from 'node:module';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';

const CLASHING_BINARY = join('prebuilds', 'linux-x64', 'node.napi.glibc.node');
const LAST_UNAFFECTED_NODE = 20;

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

const binary = findBinary();
const isAffected =
  binary.endsWith(CLASHING_BINARY) && Number.parseInt(process.versions.node, 10) > LAST_UNAFFECTED_NODE;
if (isAffected && !require.cache[binary]) {
  const binding = Object.assign(new Module(binary), { filename: binary, loaded: true });
  process.dlopen(binding, binary, constants.dlopen.RTLD_LAZY | constants.dlopen.RTLD_DEEPBIND);
  require.cache[binary] = binding;
}
