// Loads a package that is installed only by those who use its feature.
import { TallyError } from './errors.js';

/** `packages` is what to install, and `feature` what needs it. */
export async function importOptional<Module>(
  load: () => Promise<Module>,
  feature: string,
  packages: string,
): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new TallyError(
      'UNAVAILABLE',
      `${feature} needs a client that is not installed. Run: npm install ${packages}`,
    );
  }
}
