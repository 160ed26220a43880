// Recognises the files that are delivered beside data, such as a cloud bill's manifests, and hold no events.
import type { Input, SplitOptions } from '../split.js';
import { type BillManifest, BillVersions } from './bill-versions.js';
import { openUnpacked } from './content.js';
import { tee } from './tee.js';

const NEVER_DATA =
  /\.(?:sql|ya?ml|md|html?|pdf|md5|sha\d+|crc|checksum)$|(?:^|[\\/])(?:(?:readme|license|symlink)(?:\.txt)?|(?:md5|sha\d+)sums|aws-programmatic-access-test-object|cost_and_usage_data_status\.parquet)$/i;
const MANIFEST = /manifest(?:\.json)?(?:\.gz)?$/i;
const MANIFEST_BYTES_MAX = 16 * 2 ** 20;

function parseObject(bytes: Buffer): BillManifest | undefined {
  try {
    const text = new TextDecoder().decode(bytes);
    return /^\s*\{/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

export class Companions {
  readonly #onNotice: (message: string) => void;
  readonly #bills = new BillVersions();

  constructor(onNotice: (message: string) => void) {
    this.#onNotice = onNotice;
  }

  /** Undefined for a companion. Otherwise an input to use in place of the one given. */
  async unlessCompanion<Kind extends Input>(
    input: Kind,
    options: Pick<SplitOptions, 'limits' | 'signal'>,
  ): Promise<Kind | undefined> {
    if (!NEVER_DATA.test(input.name)) {
      if (!MANIFEST.test(input.name)) {
        this.#bills.addFile(input.name);
        return input;
      }
      const { preview, replay } = tee(input);
      const { reader } = await openUnpacked(preview, options);
      const manifest = parseObject(await reader.peek(MANIFEST_BYTES_MAX).finally(() => reader.close()));
      if (!manifest) return replay;
      this.#bills.addManifest(input, manifest);
    }
    this.#onNotice(`${input.name}: Passing over it, since it describes data and holds none.`);
    return undefined;
  }
}
