#!/usr/bin/env node
import { compiledMain } from './compile.js';

await import(await compiledMain());
