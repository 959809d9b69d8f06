/** Written ahead of the script by the gateway, so that each vocabulary exists once. */
declare const SETTINGS: { mask: string; passwordField: string; paymentField: string; actingWords: string };

/** A DevTools binding that only the isolated world has. */
declare function chaperoneTell(message: string): void;
