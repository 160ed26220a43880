// `tallyql serve`: loads any given files, then serves the API until it is stopped.
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import type { Engine } from '../../engine/engine.js';
import type { ExampleEvent } from '../../engine/example-event.js';
import { DEFAULT_SETTINGS } from '../../engine/settings.js';
import { needsToken } from '../../server/auth/token-options.js';
import { findInputs } from '../../sources/io/inputs.js';
import { readKafkaAddress } from '../../sources/kafka/address.js';
import { isS3Address, readS3Address } from '../../sources/s3/address.js';
import { badInput } from '../../util/errors.js';
import { type AccessFlags, addAccessFlags, readAccess } from '../flags/access-flags.js';
import { duration, flag, oneOf, seconds, wholeNumber, withExample } from '../flags/flags.js';
import { addLimitFlags } from '../flags/limit-flags.js';
import { addLoadFlags, engineSize, type LoadFlags } from '../flags/load-flags.js';
import { addStoreFlags } from '../flags/store-flags.js';
import { enforceStopDeadline, interruption } from '../interrupt.js';
import { describeResult, FileLoad, localLoader } from '../loading.js';
import { withStore } from '../open-store.js';
import { tell } from '../output.js';

export interface AddressFlags extends AccessFlags {
  readonly host: string;
  readonly port: number;
}

interface ServeFlags extends LoadFlags, AddressFlags {
  readonly importDir?: string;
  readonly kafka?: readonly string[];
  readonly queryTimeout?: number;
  readonly sealRows?: number;
  readonly keyWindow?: number;
  readonly staleness?: number;
  readonly lease?: number;
  readonly logLevel?: string;
}

interface Demo {
  readonly exampleEvent?: ExampleEvent;
  /** Runs before the server is ready. */
  readonly prepare?: (engine: Engine, stopped: AbortSignal) => Promise<void>;
}

export async function serve(files: string[], flags: ServeFlags, { exampleEvent, prepare }: Demo = {}): Promise<void> {
  const { importDir } = flags;
  // By default V8 lets garbage grow to three times the live heap, regardless of --memory-mb.
  setFlagsFromString('--heap-growing-percent=50');
  const access = await readAccess(flags);
  const topics = (flags.kafka ?? []).map(readKafkaAddress);
  const stopped = interruption();
  const inputs = await findInputs(files);
  const fileLoad = new FileLoad(inputs, flags, stopped);
  if (importDir !== undefined && isS3Address(importDir)) readS3Address(importDir);
  else if (importDir !== undefined && !(await stat(importDir).catch(() => undefined))?.isDirectory()) {
    throw badInput(`--import-dir ${importDir} is not a folder. Create it, or name another.`);
  }
  // Imported lazily, so that other commands start faster.
  const [{ HttpServer }, { pino }] = await Promise.all([import('../../server/http/http-server.js'), import('pino')]);
  const log = pino(
    {
      base: undefined,
      level: flags.logLevel?.toLowerCase() ?? 'info',
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  enforceStopDeadline(stopped, () => log.error('stop timed out'));
  const onFailure = (error: unknown): void => log.error({ err: error }, 'failure');
  const options = {
    ...engineSize(flags),
    flushRows: flags.sealRows,
    onFailure,
    onExpiry: (dropped: object) => log.info(dropped, 'events expired'),
    keyWindowMs: flags.keyWindow,
    queryTimeoutMs: flags.queryTimeout && flags.queryTimeout * 1000,
    stalenessMs: flags.staleness && flags.staleness * 1000,
    leaseMs: flags.lease && flags.lease * 1000,
    compactsInBackground: true,
    infer: fileLoad.infer,
  };
  const server = await HttpServer.listen(flags.host, flags.port);
  try {
    await withStore(flags, options, async (engine, dataset) => {
      if (inputs.length > 0) tell(describeResult(await fileLoad.run(localLoader(engine, dataset)), flags));
      await prepare?.(engine, stopped);
      for (const topic of topics) {
        const writer = engine.writer(engine.dataset(topic.dataset ?? dataset.name));
        await engine.consumers.start(writer, topic, (fields, message) => log.warn(fields, message));
      }
      await server.serve({ ...access, engine, importDir, onFailure, exampleEvent, log, mayRestart: true });
      log.info({ url: server.origin, needsToken: needsToken(access) }, 'started');
      tell(`The explorer is at ${server.origin}/`);
      tell(`GraphiQL is at ${server.origin}/graphql`);
      if (!stopped.aborted) await once(stopped, 'abort');
      log.info({ reason: stopped.reason.message }, 'stopping');
      // Let running requests finish before the store closes.
      await server.close();
    });
    log.info('stopped');
  } catch (error) {
    await server.close();
    throw error;
  }
}

export function addAddressFlags(command: Command): Command {
  command
    .addOption(flag('--host <host>', 'the address to listen on').default('127.0.0.1'))
    .addOption(
      flag('--port <port>', 'the port to listen on; 0 picks a free one')
        .argParser(wholeNumber(0, 65_535))
        .default(4000),
    );
  return addAccessFlags(command);
}

export function serveCommand(): Command {
  const { queryTimeoutMs, flushRows, leaseMs } = DEFAULT_SETTINGS;
  const command = new Command('serve')
    .description('serve the GraphQL API, GraphiQL and the explorer')
    .argument('[files...]', 'files to load first');
  addAddressFlags(addStoreFlags(command, { takesUrl: false }))
    .addOption(flag('--import-dir <dir>', 'the folder, or s3://bucket/prefix, that the load mutation may read'))
    .addOption(
      flag('--kafka <address>', 'read events from kafka://host:9092/topic; repeatable').argParser(
        // One environment variable can hold several, with spaces between them.
        (text, earlier: string[] = []) => [...earlier, ...text.trim().split(/\s+(?=kafka:)/)],
      ),
    )
    .addOption(
      flag('--query-timeout <seconds>', `how long a query may run (default: ${queryTimeoutMs / 1000})`).argParser(
        seconds,
      ),
    )
    .addOption(
      flag('--seal-rows <n>', `flush live events once all datasets have this many (default: ${flushRows})`).argParser(
        wholeNumber(1, 1_000_000),
      ),
    )
    .addOption(
      flag('--key-window <duration>', 'how long retry keys are remembered (default: P32D)').argParser(duration),
    )
    .addOption(
      flag(
        '--staleness <seconds>',
        "with --store: let queries miss other servers' writes that are younger than this",
      ).argParser(seconds),
    )
    .addOption(
      flag(
        '--lease <seconds>',
        `with --store: how long it may be silent and keep its work (default: ${leaseMs / 1000})`,
      ).argParser(seconds),
    )
    .addOption(
      flag('--log-level <level>', 'debug, info, warn, error or silent (default: info)').argParser(
        oneOf('debug', 'info', 'warn', 'error', 'silent'),
      ),
    );
  return withExample(addLimitFlags(addLoadFlags(command)), 'tallyql serve flights.csv').action((files, flags) =>
    serve(files, flags),
  );
}
