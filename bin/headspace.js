#!/usr/bin/env node
import { register } from 'tsx/esm/api';

// The tsconfig.json of whatever folder the user stands in must not change how our source is read.
register({ tsconfig: false });
await import('../src/cli/main.ts');
