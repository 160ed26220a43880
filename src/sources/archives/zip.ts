// Reads a zip archive through yauzl. Its list of files is at its end, so a stream is first copied to a file.
import { rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { type Entry, openPromise, type ZipFile } from 'yauzl';
import { badInput, TallyError } from '../../util/errors.js';
import { damaged } from '../io/compression.js';
import { spoolToFile, unpacking } from '../io/content.js';
import type { ArchiveEntry, ArchiveFormat } from './archive.js';
import { sheetOf } from './workbook.js';

const [STORED, DEFLATED] = [0, 8];

/** yauzl checks an entry's size, but not its CRC. */
async function* checked(zip: ZipFile, entry: Entry, name: string): AsyncGenerator<Buffer> {
  if (entry.isEncrypted() || ![STORED, DEFLATED].includes(entry.compressionMethod))
    throw badInput(`${name}: The file has a password, or is packed by another method than deflate. Unpack it first.`);
  let crc = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) {
    crc = crc32(chunk, crc);
    yield chunk;
  }
  if (crc !== entry.crc32) throw new Error('it fails its checksum');
}

export const entriesOf: ArchiveFormat['entriesOf'] = async function* (input, content, options) {
  const path = content.path ?? (await spoolToFile(content.reader, options.scratchDir));
  let zip: ZipFile | undefined;
  try {
    zip = await openPromise(path, { autoClose: false });
    const files: ArchiveEntry[] = [];
    for await (const entry of zip.eachEntry()) {
      const { fileName, uncompressedSize, compressedSize, relativeOffsetOfLocalHeader: offset } = entry;
      const name = `${input.name}/${fileName}`;
      const chunks = unpacking(checked(zip, entry, name), 'zip', { ...input, name }, options);
      if (!fileName.endsWith('/'))
        files.push({ path: fileName, sizeBytes: uncompressedSize, chunks, bytesRead: () => offset + compressedSize });
    }
    const has = (wanted: string): boolean => files.some((file) => file.path === wanted);
    if (has('xl/workbook.xml')) yield* sheetOf(input, path, files, options);
    else if (has('xl/workbook.bin') || (has('mimetype') && has('content.xml')) || has('Index/Document.iwa'))
      throw badInput(`${input.name}: The file is a spreadsheet that is not xlsx. Save it as xlsx or CSV.`);
    else yield* files;
  } catch (error) {
    throw error instanceof TallyError || options.signal?.aborted ? error : damaged(input.name, 'zip', error);
  } finally {
    zip?.close();
    if (!content.path) await rm(path, { force: true });
  }
};
