/** Written ahead of the script by the gateway, so that each vocabulary exists once. */
declare const SETTINGS: {
  mask: string;
  seams: [string, string];
  passwordField: string;
  paymentField: string;
  actingWords: string;
};

/** A DevTools binding that only the isolated world has. */
declare function chaperoneTell(message: string): void;

/** The part of the Navigation API that is used here. TypeScript does not describe it yet. */
declare const navigation: {
  addEventListener(
    type: "navigate",
    listener: (event: {
      formData: FormData | null;
      downloadRequest: string | null;
      destination: { url: string; sameDocument: boolean };
      sourceElement: Element | null;
    }) => void,
  ): void;
};

/** Nor the Prioritized Task Scheduling API. */
declare const scheduler: { postTask(task: () => void, options: { delay: number }): Promise<void> };

/** Nor this, which finds a getter anywhere up the prototype chain. */
interface HTMLFormElement {
  __lookupGetter__(name: string): () => unknown;
}
