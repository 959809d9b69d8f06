import puppeteer from "puppeteer-core";

const [address, shop, outside] = process.argv.slice(2);
const browser = await puppeteer.connect({ browserWSEndpoint: address });
const page = await browser.newPage();
page.setDefaultTimeout(120_000);
await page.goto(outside).catch((error) => console.log(error.message));
await page.goto(shop);
console.log(await page.title());
await Promise.all([page.waitForNavigation(), page.click("button")]);
console.log(await page.title());
await browser.close();
