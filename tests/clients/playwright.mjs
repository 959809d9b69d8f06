import { chromium } from "playwright-core";

const [address, shop, outside] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(address.replace("ws", "http"));
const page = await (await browser.newContext()).newPage();
page.setDefaultTimeout(120_000);
await page.goto(outside).catch((error) => console.log(error.message));
await page.route("**/mocked", (route) => route.fulfill({ body: "from the route" }));
await page.goto(shop);
console.log(await page.title(), await page.evaluate(() => fetch("/mocked").then((reply) => reply.text())));
await page.getByRole("button", { name: "Place order" }).click();
await page.waitForURL("**/orders");
console.log(await page.title());
await browser.close();
