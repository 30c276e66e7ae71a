// `headspace install-hooks` alone, from its source:  npx tsx bin/install-hooks.ts --dry-run

import { installHooksCommand } from '../src/cli/install-command.ts';
import { reportingErrors } from '../src/cli/report-errors.ts';

await reportingErrors(() => installHooksCommand().parseAsync());
