// node mock-provider.mjs KEY CERTIFICATE MODEL_URL
// An HTTP proxy on the loopback that answers every tunnel itself, as the providers' login servers. Each token that it
// hands out is numbered. Requests to the model go on to the mock model.
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';

const [key, cert, model] = process.argv.slice(2);
let serial = 0;

function signedToken() {
  const account = { chatgpt_account_id: 'account', chatgpt_plan_type: 'plus', chatgpt_user_id: 'user' };
  const claims = { exp: Math.floor(Date.now() / 1000) + 36000, 'https://api.openai.com/auth': account };
  return [{ alg: 'none' }, claims, {}].map(part => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

const answers = {
  'deviceauth/usercode': () => ({ device_auth_id: 'device', user_code: 'AB-CD', interval: '1' }),
  'deviceauth/token': () => ({ authorization_code: 'code', code_challenge: 'challenge', code_verifier: 'verifier' }),
  'oauth/token': () => ({ id_token: signedToken(), access_token: signedToken(), refresh_token: `refresh-${++serial}`,
    expires_in: 28800, scope: 'user:inference user:profile' }),
};

const provider = https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, (request, response) => {
  const path = request.url.split('?')[0];
  if (path.endsWith('/messages'))
    return request.pipe(http.request(model + path, { method: 'POST' }, answer => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    }));
  const answer = Object.entries(answers).find(([ending]) => path.endsWith(ending))?.[1];
  response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(answer?.() ?? {}));
});

const proxy = http.createServer((request, response) => response.writeHead(403).end());
proxy.on('connect', (request, socket) => {
  socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
  provider.emit('connection', socket);
});
proxy.listen(0, '127.0.0.1', () => console.log('LISTENING', proxy.address().port));
