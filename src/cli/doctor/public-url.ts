import { type Finding, failure, ok, warning } from '../../adapters/finding.ts';
import { codeOf, messageOf } from '../../lib/errors.ts';
import { parseObject } from '../../lib/json.ts';

const PATIENCE_MS = 5000;

/** Asks as a stranger would. No token is sent, since a mistyped address would get it. */
export async function checkPublicUrl(address: string): Promise<Finding> {
  const { origin, protocol } = new URL(address);
  const name = `server.public_url, ${origin},`;
  let response: Response;
  let reply: Record<string, unknown> | undefined;
  try {
    response = await fetch(`${origin}/health`, { redirect: 'manual', signal: AbortSignal.timeout(PATIENCE_MS) });
    reply = parseObject(await response.text());
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    if (/CERT|SIGNATURE/.test(codeOf(cause) ?? ''))
      return warning(
        `${name} has a certificate that is not trusted here (${messageOf(cause)}), and was not checked further`,
        'A phone must trust it too. For an authority of your own, name its root in NODE_EXTRA_CA_CERTS.',
      );
    return failure(
      `${name} cannot be reached (${codeOf(cause) ?? messageOf(cause)})`,
      'Start the proxy. With no proxy, server.host must be an address that other devices reach, such as 0.0.0.0.',
    );
  }
  if (response.ok && reply?.status === 'ok')
    return failure(
      `${name} can be read without a key`,
      'Its proxy looks like this machine. Have it pass Host on or add X-Forwarded-For, or set server.require_token.',
    );
  if (response.status !== 401 || reply?.status !== 'error')
    return failure(
      `${name} answers ${response.status}${reply?.status === 'error' ? `: ${reply.message}` : ", which is not Headspace's answer"}`,
      'Point the proxy at server.port, and restart Headspace if the setting is new.',
    );
  return protocol === 'https:'
    ? ok(`${name} reaches Headspace, and asks for a key`)
    : warning(
        `${name} reaches Headspace, but without TLS`,
        'Its network can read the keys, and browsers allow no pushes there. docs/phone.md shows how to get HTTPS.',
      );
}
