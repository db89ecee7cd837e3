// Prints the data bundled in the genai-prices package at the given directory,
// in the form of its data.json.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const [directory, version] = process.argv.slice(-2)
const found = JSON.parse(readFileSync(join(directory, 'package.json'))).version
if (found !== version) throw new Error(`${directory} holds version ${found}, not ${version}`)

const { waitForUpdate } = await import(pathToFileURL(join(directory, 'dist', 'index.js')))
process.stdout.write(JSON.stringify(await waitForUpdate()))
