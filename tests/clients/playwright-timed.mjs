// Prints how many milliseconds a script of navigation, typing, clicking and reading takes.
import assert from "node:assert";
import { chromium } from "playwright-core";

const [address, form, ...articles] = process.argv.slice(2);
const started = performance.now();
const browser = await chromium.connectOverCDP(address);
const page = await browser.contexts()[0].newPage();
for (const article of articles) {
  await page.goto(article);
  assert.ok(await page.locator("h1").first().innerText());
  await page.screenshot();
  await page.goto(form);
  await page.getByLabel("Name").fill(article);
  await page.getByLabel("Gift").check();
  await page.getByRole("button", { name: "Show" }).click();
  assert.equal(await page.locator("output").innerText(), article);
}
await browser.close();
console.log(performance.now() - started);
