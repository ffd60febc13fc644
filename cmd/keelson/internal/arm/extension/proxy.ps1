# $proxies maps a scheme to its proxy, and $direct lists the domains that need none.
function Via($url){
  $to=[uri]$url;$via=@{};$proxy=$proxies[$to.Scheme];
  if($proxy -and -not $direct.Where({$_ -eq '*' -or ('.'+$to.Host).EndsWith('.'+$_.TrimStart('*','.'))})){
    $proxy=[uri]$proxy;
    $via.Proxy=$proxy.Scheme+'://'+$proxy.Authority;
    $login=$proxy.UserInfo.Split(':',2).ForEach({[uri]::UnescapeDataString($_)});
    if($login[1]){$via.ProxyCredential=[pscredential]::new($login[0],(ConvertTo-SecureString -AsPlainText -Force -String $login[1]))}}
  $via}
