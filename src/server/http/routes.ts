// Paths of the non-GraphQL routes that the command line calls.
export const UPLOAD_PATH = '/load';
export const EXPORT_PATH = '/export';
export const BACKUP_PATH = '/backup';
export const VERIFY_PATH = '/verify';
