// Runs http-cache-tests, with its origin in this process, and prints one line for each test: kind, verdict and id.
// Arguments: the origin's port, and the URL of the cache in front of it.
import net from 'node:net'

const [port, base] = process.argv.slice(2)
Object.assign(process.env, { npm_config_protocol: 'http', npm_config_port: port, npm_config_pidfile: 'origin.pid' })

// The suite's origin would listen on every interface.
const listen = net.Server.prototype.listen
net.Server.prototype.listen = function (number) { return listen.call(this, Number(number), '127.0.0.1') }

const print = console.log
console.log = console.error
const load = path => import(`http-cache-tests/${path}.mjs`)
await load('server/server')
const { runTests, getResults } = await load('client/runner')
const suites = [...(await load('tests/index')).default, (await load('tests/surrogate-control')).default]
await runTests(suites, (await import('node-fetch')).default, false, base)

const results = getResults()
const tests = new Map(suites.flatMap(suite => suite.tests).map(test => [test.id, test]))
// As in the suite's own summary, a test counts only if those that it builds on have passed too.
const passes = id => results[id] === true && (tests.get(id).depends_on ?? []).every(passes)
for (const [id, result] of Object.entries(results)) {
  print(tests.get(id).kind ?? 'required', passes(id) ? 'pass' : 'fail', id, result === true ? '' : JSON.stringify(result))
}
process.stdout.write('', () => process.exit(0))
