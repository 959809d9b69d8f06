import { Stagehand } from "@browserbasehq/stagehand";

const [address, shop, outside] = process.argv.slice(2);
const stagehand = new Stagehand({
  env: "LOCAL",
  localBrowserLaunchOptions: { cdpUrl: address },
  disablePino: true,
  verbose: 0,
});
await stagehand.init();
const page = await stagehand.context.newPage();
await page.goto(outside).catch((error) => console.log(error.message));
await page.goto(shop);
console.log(await page.title());
await page.locator("button").click();
for (let tries = 0; tries < 1200 && !page.url().endsWith("/orders"); tries++) {
  await new Promise((done) => setTimeout(done, 100));
}
await page.waitForLoadState("load");
console.log(await page.title());
await stagehand.close();
