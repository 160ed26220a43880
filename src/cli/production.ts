// Defaults NODE_ENV to production. Otherwise graphql-js checks for duplicate copies of itself in its type tests, which
// is slow. It reads the variable on load, so this file must be imported first.
process.env.NODE_ENV ??= 'production';
