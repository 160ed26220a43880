// Unless told that it runs in production, graphql checks every type test for a second copy of itself, which is slow.
// It looks when it is loaded, so this must be imported first.
process.env.NODE_ENV ??= 'production';
