/** Signs a browser in by a link, as its page would. */
export async function signIn(app, { link = undefined, userAgent = 'node', replaces = undefined } = {}) {
  const code = new URL(link ?? (await app.signInLink())).hash.replace('#code=', '');
  const reply = await app.post('/api/keys', { code, replaces }, { 'user-agent': userAgent });
  const { key, message } = await reply.json();
  const cookie = reply.headers.get('set-cookie')?.split(';')[0];
  return {
    key,
    cookie,
    message,
    call: (method, path, body = undefined) => callWith(key, method, app.url + path, body),
  };
}

export const callWith = (token: string, method: string, url: string, body = undefined) =>
  fetch(url, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
  });

export const devicesOf = async (app) =>
  (await (await callWith(app.token(), 'GET', `${app.url}/api/devices`)).json()).devices;
