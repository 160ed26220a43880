// Refuses a load that has files of two versions of one cloud bill. A provider writes the whole month anew with each
// update, so they would count it twice.
import { badInput } from '../../util/errors.js';
import type { Input } from '../split.js';

/** AWS's folder of a period, and in it that of one version, which is named by a time or a UUID. */
const VERSIONED =
  /^(.*(?:\d{8}-\d{8}|BILLING_PERIOD=\d{4}-\d\d))\/(\d{8}T\d{6}Z|[^/]*[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\//i;

/** What the manifests of AWS and Azure say about a bill. */
export interface BillManifest {
  readonly account?: string;
  readonly reportName?: string;
  readonly billingPeriod?: { readonly start?: string };
  readonly assemblyId?: string;
  readonly reportKeys?: unknown;
  readonly exportArn?: string;
  readonly executionId?: string;
  readonly dataFiles?: unknown;
  readonly exportConfig?: { readonly resourceId?: string };
  readonly runInfo?: { readonly startDate?: string; readonly runId?: string };
}

/** The numbered parts of one report in one folder. */
interface Parts {
  readonly found: string[];
  listed?: { readonly by: string; readonly names: ReadonlySet<string> };
}

const withSlashes = (path: string): string => `/${path.replaceAll('\\', '/')}`;
const baseOf = (path: string): string => withSlashes(path).replace(/^.*\//, '');
const folderOf = (path: string): string => withSlashes(path).replace(/[^/]*$/, '');

export class BillVersions {
  /** By bill and period. */
  readonly #versions = new Map<string, { readonly version: string; readonly name: string }>();
  /** By path, without the part's number. */
  readonly #parts = new Map<string, Parts>();

  addFile(name: string): void {
    const [, period, version] = VERSIONED.exec(withSlashes(name)) ?? [];
    if (version) this.#checkOneVersion(period, version, name);
    const parts = this.#partsOf(folderOf(name), baseOf(name));
    parts.found.push(name);
    checkListed(parts, [name]);
  }

  addManifest({ name, folders }: Input, manifest: BillManifest): void {
    const { account, reportName, exportArn, exportConfig, billingPeriod, runInfo } = manifest;
    const version = manifest.assemblyId ?? manifest.executionId ?? runInfo?.runId;
    if (version === undefined) return;
    const period = billingPeriod?.start ?? runInfo?.startDate ?? folders;
    this.#checkOneVersion(
      JSON.stringify([account, reportName, exportArn, exportConfig?.resourceId, period]),
      version,
      name,
    );
    const names = [manifest.reportKeys ?? manifest.dataFiles ?? []].flat().map((key) => baseOf(String(key)));
    if (names.length === 0) return;
    // AWS's newer exports keep the manifests in a tree of their own.
    const parts = this.#partsOf(folderOf(name).replace('/metadata/', '/data/'), names[0]);
    parts.listed = { by: name, names: new Set(names) };
    checkListed(parts, parts.found);
  }

  #partsOf(folder: string, name: string): Parts {
    const key = folder + name.replace(/\d+(?=\D*$)/, '');
    const parts = this.#parts.get(key) ?? { found: [] };
    this.#parts.set(key, parts);
    return parts;
  }

  #checkOneVersion(bill: string, version: string, name: string): void {
    const other = this.#versions.get(bill) ?? { version, name };
    this.#versions.set(bill, other);
    if (other.version === version) return;
    throw badInput(
      `${name} and ${other.name} are of two versions of one bill, which would count twice. ` +
        "Load only the newest version's folder, with --replace if an older one is loaded.",
    );
  }
}

function checkListed({ listed }: Parts, files: readonly string[]): void {
  const stale = files.find((file) => listed?.names.has(baseOf(file)) === false);
  if (stale !== undefined)
    throw badInput(
      `${stale} is not listed in ${listed?.by}, so it is left from an older version of the bill. Remove it.`,
    );
}
