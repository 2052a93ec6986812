import { createContext } from "react";
import { apiUrl, route } from "../api/http";

/** Where a stored file is shown from, if it is an image, and downloaded from. */
export function addressesOf(fileId: string) {
  return { source: apiUrl(route`/images/${fileId}`), download: apiUrl(route`/files/${fileId}`) };
}

/** The samples on `/events` bring their own. */
export const ImageAddressContext = createContext(addressesOf);
