// Turns a load's inputs into the files that hold events: opens archives, and passes over what is delivered beside the data.
import { badInput, limitExceeded } from '../../util/errors.js';
import type { ChunkReader } from '../io/chunk-reader.js';
import { Companions } from '../io/companions.js';
import { openUnpacked } from '../io/content.js';
import { folderValuesOf, isHidden, withInnerFolders } from '../io/folders.js';
import { checkNoLakeMarker } from '../io/lake-tables.js';
import { tee } from '../io/tee.js';
import type { Input } from '../split.js';
import type { ArchiveEntry, ArchiveFormat, ArchiveOptions } from './archive.js';

const DEPTH_MAX = 3;
const TAR_MAGIC_START = 257;
const TAR_MAGIC = 'ustar';
const LF = 10;

const isZip = (head: Buffer): boolean => /^504b(?:0304|0506)/.test(head.toString('hex', 0, 4));

/** Whether a file that begins so cannot be read until its end is known. */
export const needsRandomAccess = (head: Buffer): boolean => isZip(head) || head.toString('latin1', 0, 4) === 'PAR1';

/** Each format's library is loaded only when a file needs it. */
async function formatOf(reader: ChunkReader): Promise<ArchiveFormat | undefined> {
  const magicEnd = TAR_MAGIC_START + TAR_MAGIC.length;
  let head = await reader.peek(0);
  // A slow stream of text must not be waited for, and a tar header has no line end.
  while (head.length < magicEnd && !head.includes(LF) && !reader.hasEnded) head = await reader.peek(head.length + 1);
  if (isZip(head)) return import('./zip.js');
  const isTar =
    head.toString('latin1', TAR_MAGIC_START, magicEnd) === TAR_MAGIC && head.subarray(0, magicEnd).includes(0);
  return isTar ? import('./tar.js') : undefined;
}

/** The files of one load. */
export class Members {
  readonly #options: ArchiveOptions;
  readonly #companions: Companions;
  readonly #isAlone: boolean;

  /** An input that is given alone is read, whatever its name. */
  constructor(inputs: readonly Input[], options: ArchiveOptions) {
    this.#options = options;
    this.#companions = new Companions(options.onNotice);
    this.#isAlone = inputs.length === 1 && inputs[0].version === undefined;
  }

  /** The input itself, the files in it, or nothing. Read each before asking for the next. */
  async *of<Kind extends Input>(given: Kind, depth = 0): AsyncGenerator<Kind | Input> {
    const options = this.#options;
    const input = this.#isAlone && depth === 0 ? given : await this.#companions.unlessCompanion(given, options);
    if (!input) return;
    const { preview, replay } = tee(input);
    const { reader } = await openUnpacked({ ...preview, unpacked: undefined }, options);
    const format = await formatOf(reader).finally(() => reader.close());
    if (!format) return yield replay;
    if (depth === DEPTH_MAX)
      throw limitExceeded(`${input.name}: Archives are nested more than ${DEPTH_MAX} deep. Unpack the outer one.`);
    const archive = { ...replay, unpacked: input.unpacked ?? { bytes: 0 } };
    const content = await openUnpacked(archive, options);
    let files = 0;
    let bytesBefore = 0;
    try {
      for await (const entry of format.entriesOf(archive, content, options)) {
        if (!entry.isSheet) checkNoLakeMarker(`${archive.name}/${entry.path}`, entry.path);
        if (!entry.isSheet && isHidden(entry.path)) continue;
        files++;
        const member = memberOf(archive, entry, bytesBefore);
        yield* entry.isSheet ? [member] : this.of(member, depth + 1);
        bytesBefore = entry.bytesRead();
      }
    } finally {
      content.reader.close();
    }
    if (files === 0)
      throw badInput(`${input.name}: The archive holds no files to load. Check that it is the right one.`);
  }
}

function memberOf(archive: Input, entry: ArchiveEntry, bytesBefore: number): Input {
  const { path, sizeBytes, isSheet, chunks } = entry;
  return {
    name: `${archive.name}/${path.replace(/^\.?\//, '')}`,
    sizeBytes,
    isSheet,
    folders: isSheet ? archive.folders : withInnerFolders(archive.folders, folderValuesOf(`/${path}`)),
    unpacked: archive.unpacked,
    archiveBytesRead: archive.archiveBytesRead ?? (() => entry.bytesRead() - bytesBefore),
    open: () => chunks,
  };
}
