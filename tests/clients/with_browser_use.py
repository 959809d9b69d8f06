import asyncio
import sys

from browser_use import BrowserSession


async def main(address, shop, outside):
    browser = BrowserSession(cdp_url=address, enable_default_extensions=False)
    await browser.start()
    try:
        await browser.navigate_to(outside)
    except Exception as error:
        print(error)
    await browser.navigate_to(shop)
    state = await browser.get_browser_state_summary()
    print(state.dom_state.llm_representation())
    page = await browser.get_current_page()
    print(await page.evaluate("() => document.title"))
    [button] = await page.get_elements_by_css_selector("button")
    await button.click()
    for _ in range(1200):
        if (await page.get_url()).endswith("/orders"):
            break
        await asyncio.sleep(0.1)
    print((await browser.get_browser_state_summary()).dom_state.llm_representation())
    await browser.stop()


asyncio.run(main(*sys.argv[1:]))
