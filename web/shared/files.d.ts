// What esbuild makes of files that are not scripts.
declare module "*.css";
declare module "*.svg" {
  const dataUrl: string;
  export default dataUrl;
}
