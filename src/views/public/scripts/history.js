import { keepInUrl, on } from './dom.js';

on('input', '#history-filters', (form) => keepInUrl(/** @type {HTMLFormElement} */ (form)));
