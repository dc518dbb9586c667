// site.mjs DIR: the outside world of domains.bats, on the loopback of a network of the test's own.
// It serves DIR/www on ports 80, 8080 and, with DIR/site.pem, 443; and answers DNS. All that it hears goes to DIR/log.
import dgram from 'node:dgram';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { once } from 'node:events';

const dir = process.argv[2];
const log = (line) => fs.appendFileSync(`${dir}/log`, `${line}\n`);

function respond(request, response) {
	const path = request.url.replace(/\?.*/, '');
	log(`${request.method} ${request.headers.host} ${path}`);
	// Like a server that takes no notice of "Connection: close". It would hear a second request, but not wait long for one.
	response.setHeader('Connection', 'keep-alive');
	const { socket } = request;
	if (request.headers.connection === 'close') response.on('finish', () => setTimeout(() => socket.end(), 300));
	if (path === '/headers') return response.end(request.rawHeaders.join('\n'));
	// As a proxy that has failed.
	if (path.endsWith('/quote')) return response.writeHead(503).end(request.rawHeaders.join('\n'));
	if (path === '/away') return response.writeHead(302, { Location: 'http://other.test/hello' }).end();
	if (path === '/echo') return request.pipe(response);
	const file = `${dir}/www${path.replace(/\/$/, '/index.html')}`;
	if (file.endsWith('.html')) response.setHeader('Content-Type', 'text/html');
	fs.readFile(file, (error, data) => response.writeHead(error ? 404 : 200).end(data));
}

// Every name below .test is 192.0.2.1, but for silent.test, which gets no answer.
function resolve(query, peer) {
	const labels = [];
	let at = 12;
	for (; query[at]; at += query[at] + 1) labels.push(query.toString('ascii', at + 1, at + 1 + query[at]));
	const name = labels.join('.');
	log(`DNS ${name}`);
	if (name === 'silent.test') return;
	const known = name.endsWith('.test');
	const record = known && query.readUInt16BE(at + 1) === 1 ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 192, 0, 2, 1] : [];
	const head = [query[0], query[1], 0x85, known ? 0x80 : 0x83, 0, 1, 0, record.length ? 1 : 0, 0, 0, 0, 0];
	dns.send(Buffer.from([...head, ...query.subarray(12, at + 5), ...record]), peer.port, peer.address);
}

const pem = fs.readFileSync(`${dir}/site.pem`);
const dns = dgram.createSocket('udp4', resolve).bind(53, '127.0.0.1');
const servers = [
	http.createServer(respond).listen(80),
	http.createServer(respond).listen(8080),
	https.createServer({ key: pem, cert: pem }, respond).listen(443),
];
await Promise.all([dns, ...servers].map((server) => once(server, 'listening')));
console.log('ready');
