// The same as `headspace install-hooks`, with the same options.
process.argv.splice(2, 0, 'install-hooks');
await import('./headspace.js');
