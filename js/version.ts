/** As in package.json and Cargo.toml. It is written out because a bundle has no package.json to read. */
export const VERSION = "0.2.0";
