// The routes that the command line uses besides GraphQL, because they stream.
export const UPLOAD_PATH = '/load';
export const EXPORT_PATH = '/export';
export const BACKUP_PATH = '/backup';
export const VERIFY_PATH = '/verify';
