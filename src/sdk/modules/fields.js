/** @typedef {Record<string, unknown>} Fields */

/** @type {(text: string) => Fields} None, if the text is not a JSON object. */
export function parseFields(text) {
  try {
    return fieldsOf(JSON.parse(text.trim()));
  } catch {
    return {};
  }
}

/** @param {unknown} value @returns {value is Fields} */
export const isFields = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
/** @type {(value: unknown) => Fields} */
export const fieldsOf = (value) => (isFields(value) ? value : {});
/** @param {unknown} value @returns {value is string} */
export const isText = (value) => typeof value === 'string' && value !== '';
/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
