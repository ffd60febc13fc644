# $proxies maps a scheme to its proxy, and $direct lists the domains that need none.
function Via($url){
  $to=[uri]$url;$via=@{};$proxy=[uri]$proxies[$to.Scheme];
  if($proxy -and !$direct.Where({$_ -eq '*' -or ('.'+$to.Host).EndsWith('.'+$_.TrimStart('*','.'))})){
    $via.Proxy=$proxy.Scheme+'://'+$proxy.Authority;
    $login=$proxy.UserInfo.Split(':',2).ForEach({[uri]::UnescapeDataString($_)});
    if($login[1]){$via.ProxyCredential=[pscredential]::new($login[0],(ConvertTo-SecureString -AsPlainText -Force -String $login[1]))}}
  $via}
