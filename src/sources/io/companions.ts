// Recognises the files that are delivered beside data, such as a cloud bill's manifests, and hold no events.
import { badInput } from '../../util/errors.js';
import type { Input, SplitOptions } from '../split.js';
import { openUnpacked } from './content.js';
import { tee } from './tee.js';

const NEVER_DATA =
  /\.(?:sql|ya?ml|md|html?|pdf|md5|sha\d+|crc|checksum)$|(?:^|[\\/])(?:(?:readme|license|symlink)(?:\.txt)?|(?:md5|sha\d+)sums|aws-programmatic-access-test-object|cost_and_usage_data_status\.parquet)$/i;
const MANIFEST = /manifest(?:\.json)?(?:\.gz)?$/i;
const MANIFEST_BYTES_MAX = 16 * 2 ** 20;

/** What the manifests of AWS and Azure say about a bill. */
interface BillManifest {
  readonly account?: string;
  readonly reportName?: string;
  readonly billingPeriod?: { readonly start?: string };
  readonly assemblyId?: string;
  readonly exportArn?: string;
  readonly executionId?: string;
  readonly exportConfig?: { readonly resourceId?: string };
  readonly runInfo?: { readonly startDate?: string; readonly runId?: string };
}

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
  /** By bill and period. */
  readonly #versions = new Map<string, { readonly version: string; readonly name: string }>();

  constructor(onNotice: (message: string) => void) {
    this.#onNotice = onNotice;
  }

  /** Undefined for a companion. Otherwise an input to use in place of the one given. */
  async unlessCompanion<Kind extends Input>(
    input: Kind,
    options: Pick<SplitOptions, 'limits' | 'signal'>,
  ): Promise<Kind | undefined> {
    if (!NEVER_DATA.test(input.name)) {
      if (!MANIFEST.test(input.name)) return input;
      const { preview, replay } = tee(input);
      const { reader } = await openUnpacked(preview, options);
      const manifest = parseObject(await reader.peek(MANIFEST_BYTES_MAX).finally(() => reader.close()));
      if (!manifest) return replay;
      this.#checkOneVersion(input, manifest);
    }
    this.#onNotice(`${input.name}: Passing over it, since it describes data and holds none.`);
    return undefined;
  }

  /** A provider writes the whole month anew with each update, so two versions would count it twice. */
  #checkOneVersion({ name, folders }: Input, manifest: BillManifest): void {
    const { account, reportName, exportArn, exportConfig, billingPeriod, runInfo } = manifest;
    const version = manifest.assemblyId ?? manifest.executionId ?? runInfo?.runId;
    if (version === undefined) return;
    const period = billingPeriod?.start ?? runInfo?.startDate ?? folders;
    const bill = JSON.stringify([account, reportName, exportArn, exportConfig?.resourceId, period]);
    const other = this.#versions.get(bill) ?? { version, name };
    this.#versions.set(bill, other);
    if (other.version === version) return;
    throw badInput(
      `${name} and ${other.name} are of two versions of one bill, which would count twice. ` +
        "Load only the newest version's folder, with --replace if an older one is loaded.",
    );
  }
}
