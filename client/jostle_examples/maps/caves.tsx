<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.8" tiledversion="1.8.2" name="caves" tilewidth="16" tileheight="16" tilecount="8" columns="4">
 <image source="../art/caves.png" width="64" height="32"/>
 <tile id="2">
  <objectgroup draworder="index" id="2">
   <object id="1" x="0" y="16">
    <polygon points="0,0 16,0 16,-16"/>
   </object>
  </objectgroup>
 </tile>
 <tile id="4">
  <objectgroup draworder="index" id="2">
   <object id="1" x="1" y="10" width="14" height="6"/>
  </objectgroup>
 </tile>
 <tile id="5" type="gem"/>
 <tile id="6" type="slime"/>
 <tile id="7" type="door"/>
</tileset>
